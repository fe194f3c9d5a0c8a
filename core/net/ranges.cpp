#include "core/net/ranges.h"

#include "core/base/limits.h"

#include <QRegularExpression>

namespace ws::net {
namespace {

ConstBytes viewOf(const QByteArray& bytes) {
    return bytesOf({bytes.constData(), static_cast<size_t>(bytes.size())});
}

std::optional<uint64_t> countIn(const QString& digits) {
    bool isCount = false;
    const uint64_t count = digits.toULongLong(&isCount);
    return isCount ? std::optional(count) : std::nullopt;
}

} // namespace

RangeReader::RangeReader(ClientPtr client, QUrl url, QString label)
    : m_client(std::move(client)), m_url(std::move(url)), m_label(std::move(label)), m_redirected(m_url) {}

std::optional<uint64_t> RangeReader::size() const {
    const std::scoped_lock lock(m_mutex);
    return m_size;
}

void RangeReader::verifyUnchanged() const {
    if (m_hasChanged)
        throw Error(msg("%1 has changed on the server since it was opened. Open it again.", m_label),
                    Error::Kind::SourceChanged);
}

void RangeReader::recognise(const Reply& reply, std::optional<uint64_t> size) {
    const QByteArray version =
        reply.header("etag").isEmpty() ? reply.header("last-modified") : reply.header("etag").replace("W/", "");
    const std::scoped_lock lock(m_mutex);
    // Two mirrors may tag the same bytes differently.
    QByteArray& known = m_versionByHost[reply.url().authority()];
    if ((m_size && size && m_size != size) || (!known.isEmpty() && !version.isEmpty() && known != version))
        m_hasChanged = true;
    verifyUnchanged();
    known = version.isEmpty() ? known : version;
    m_size = m_size ? m_size : size;
    m_redirected = reply.url();
}

void RangeReader::receiveWhole(Reply& reply, uint64_t& offset, uint64_t end, const Sink& sink) {
    if (reply.header("content-type").startsWith("text/html") && !m_label.endsWith(".html"))
        fail("%1 is a web page, not a model. Give the address of the file itself.", m_label);
    const std::optional<uint64_t> length = countIn(reply.header("content-length"));
    recognise(reply, length);
    // A server may send a config whole, and one that was asked for all of a file may as well.
    static const QRegularExpression text(R"(\.(json|jinja|txt|md)$)");
    const bool wasAllAsked = offset == 0 && length && *length <= std::min(end, limits::jsonBytes);
    if (!m_label.contains(text) && !wasAllAsked)
        fail(
            "The server ignores range requests for %1, so it cannot be read in parts. Download the file and open that.",
            m_label);
    const QByteArray body = reply.readAll(limits::jsonBytes);
    recognise(reply, body.size());
    sink(offset, viewOf(body).subspan(std::min<uint64_t>(offset, body.size())));
    offset = end;
}

/// False if the answer ended before `end`.
bool RangeReader::receive(Reply& reply, uint64_t& offset, uint64_t end, const Sink& sink) {
    if (const QByteArray encoding = reply.header("content-encoding"); !encoding.isEmpty() && encoding != "identity")
        fail("The server compresses %1, so its ranges cannot be used. Download the file and open that.", m_label);
    if (reply.status() != 206 && reply.status() != 416) {
        receiveWhole(reply, offset, end, sink);
        return true;
    }
    static const QRegularExpression pattern(R"(^bytes (?:(\d+)-(\d+)|\*)/(\d+)$)");
    const auto range = pattern.match(reply.header("content-range").trimmed());
    const std::optional<uint64_t> total = countIn(range.captured(3));
    recognise(reply, total);
    if (total && offset >= *total)
        return true;
    const uint64_t last = countIn(range.captured(2)).value_or(0);
    if (!total || countIn(range.captured(1)) != offset || last < offset || last >= *total)
        fail("The server answers a range request for %1 with another range, \"%2\". Download the file and open that.",
             m_label, reply.header("content-range").toStdString());

    for (QByteArray more = reply.readSome(); !more.isEmpty(); more = reply.readSome()) {
        if (static_cast<uint64_t>(more.size()) > last + 1 - offset)
            fail("The server sends more of %1 than the range that it names. Download the file and open that.", m_label);
        const ConstBytes wanted = viewOf(more).first(std::min<uint64_t>(more.size(), end - offset));
        sink(offset, wanted);
        offset += wanted.size();
        if (offset == end && last >= end)
            break;
    }
    return offset >= std::min(end, *total);
}

void RangeReader::fetch(uint64_t offset, uint64_t end, const Sink& sink) {
    verifyUnchanged();
    end = std::min(end, size().value_or(end));
    if (offset >= end)
        return;
    const auto headers = [&] {
        return Headers{{"Range", "bytes=" + QByteArray::number(qulonglong{offset}) + '-' +
                                     QByteArray::number(qulonglong{end - 1})}};
    };
    const auto consume = [&](Reply& reply, bool& hasAdvanced) {
        return receive(reply, offset, end, [&](uint64_t at, ConstBytes bytes) {
            sink(at, bytes);
            hasAdvanced = true;
        });
    };
    const QUrl shortcut = [this] {
        const std::scoped_lock lock(m_mutex);
        return m_redirected;
    }();
    try {
        m_client->get(shortcut, headers, m_label, consume);
    } catch (const Refusal& refusal) {
        // A signed address expires, and the first one gives a new one.
        if (shortcut == m_url || refusal.status() / 100 != 4 || refusal.status() == 429)
            throw;
        m_client->get(m_url, headers, m_label, consume);
    }
}

} // namespace ws::net
