#include "core/model/stripes.h"

#include "core/base/scratch.h"
#include "core/model/arithmetic.h"

#include <algorithm>
#include <cstring>

namespace ws {
namespace {

/// The same stripes, counted in stored bytes.
Stripes inBytes(const Stripes& stripes, Type type) {
    const auto bytes = [&](uint64_t elements) { return storedBytes(type, elements); };
    if (stripes.isContiguous())
        return {bytes(stripes.first), bytes(stripes.count)};
    return {bytes(stripes.first), bytes(stripes.count), bytes(stripes.length), bytes(stripes.period)};
}

/// Runs of bytes, one every `step`.
struct SpacedRuns {
    uint8_t* first = nullptr;
    uint64_t step = 0;
};

void copyRuns(SpacedRuns from, SpacedRuns to, uint64_t length, uint64_t count) {
    const auto copyEach = [=](auto size) {
        for (uint64_t run = 0; run < count; ++run)
            std::memcpy(to.first + run * to.step, from.first + run * from.step, size);
    };
    // Every other value is a run of its own. With a constant size that is a move, and not a call.
    if (length == 2)
        copyEach(std::integral_constant<size_t, 2>());
    else if (length == 4)
        copyEach(std::integral_constant<size_t, 4>());
    else
        copyEach(length);
}

enum class Copying : uint8_t { OutOfWhole, IntoWhole };

/// Copies between `part`, which holds the part from its byte `begin` on, and `whole`, which starts at that byte's
/// place.
void copyStripes(const Stripes& stripes, uint64_t begin, Bytes part, uint8_t* whole, Copying direction) {
    const uint64_t origin = stripes.positionOf(begin);
    for (uint64_t done = 0; done < part.size();) {
        // The rest of a run, or as many whole runs as there are.
        const uint64_t left = part.size() - done;
        const uint64_t length =
            stripes.isContiguous() ? left : std::min(left, stripes.length - (begin + done) % stripes.length);
        const uint64_t count = length == stripes.length ? left / length : 1;
        const SpacedRuns inPart{&part[done], length};
        const SpacedRuns inWhole{whole + (stripes.positionOf(begin + done) - origin), stripes.period};
        if (direction == Copying::OutOfWhole)
            copyRuns(inWhole, inPart, length, count);
        else
            copyRuns(inPart, inWhole, length, count);
        done += length * count;
    }
}

class TakenSource : public Source {
public:
    TakenSource(TensorData whole, const Stripes& where)
        : m_whole(std::move(whole)), m_where(inBytes(where, m_whole.type)) {}

    void read(uint64_t offset, Bytes into) const override {
        constexpr uint64_t shortRun = 2048;
        if (m_where.isContiguous()) {
            m_whole.read(m_where.positionOf(offset), into);
            return;
        }
        if (m_where.length > shortRun || offset % m_where.length + into.size() <= m_where.length) {
            for (uint64_t done = 0, size = 0; done < into.size(); done += size) {
                size = std::min(into.size() - done, m_where.length - (offset + done) % m_where.length);
                m_whole.read(m_where.positionOf(offset + done), into.subspan(done, size));
            }
            return;
        }
        // Short runs are read together with their gaps.
        const uint64_t start = m_where.positionOf(offset);
        const Scratch<uint8_t> span(m_where.positionOf(offset + into.size() - 1) + 1 - start);
        m_whole.read(start, span.span());
        copyStripes(m_where, offset, into, span.data(), Copying::OutOfWhole);
    }

private:
    TensorData m_whole;
    Stripes m_where;
};

class InlaidSource : public Source {
public:
    InlaidSource(TensorData base, std::vector<Inlay> inlays) : m_base(std::move(base)), m_inlays(std::move(inlays)) {}

    void read(uint64_t offset, Bytes into) const override {
        struct Overlap {
            const TensorData* data;
            Stripes where;
            uint64_t begin;
            uint64_t end;
        };
        std::vector<Overlap> overlaps;
        uint64_t covered = 0;
        for (const Inlay& inlay : m_inlays) {
            const Stripes where = inBytes(inlay.where, m_base.type);
            const Overlap overlap{&inlay.data, where, where.countBefore(offset),
                                  where.countBefore(offset + into.size())};
            covered += overlap.end - overlap.begin;
            if (overlap.begin < overlap.end)
                overlaps.push_back(overlap);
        }
        if (covered < into.size())
            m_base.read(offset, into);
        for (const Overlap& overlap : overlaps) {
            const Scratch<uint8_t> part(overlap.end - overlap.begin);
            overlap.data->read(overlap.begin, part.span());
            copyStripes(overlap.where, overlap.begin, part.span(),
                        &into[overlap.where.positionOf(overlap.begin) - offset], Copying::IntoWhole);
        }
    }

    std::optional<TensorData> unencoded() const override {
        const auto isPending = [](const Inlay& inlay) { return inlay.data.source->unencoded().has_value(); };
        if (m_base.type == types::f32 || (!m_base.source->unencoded() && std::ranges::none_of(m_inlays, isPending)))
            return std::nullopt;
        return inlaid(m_base, m_inlays, types::f32);
    }

private:
    TensorData m_base;
    std::vector<Inlay> m_inlays;
};

} // namespace

uint64_t Stripes::countBefore(uint64_t position) const {
    if (position <= first)
        return 0;
    const uint64_t distance = position - first;
    return std::min(count, distance / period * length + std::min(distance % period, length));
}

bool Stripes::isWholeBlocks(Type type) const {
    return type->fitsRow(first) && type->fitsRow(count) &&
           (isContiguous() || (type->fitsRow(length) && type->fitsRow(period)));
}

TensorData taken(const TensorData& data, const Stripes& where, Shape shape) {
    const bool keepsBlocks = where.isWholeBlocks(data.type) && data.type->fitsRow(rowLength(shape));
    const TensorData whole = keepsBlocks ? data : encoded(data, types::f32);
    if (where.count == whole.elements())
        return {std::move(shape), whole.type, whole.bytes, whole.source};
    return {std::move(shape), whole.type, storedBytes(whole.type, where.count),
            std::make_shared<TakenSource>(whole, where)};
}

TensorData inlaid(const TensorData& base, std::vector<Inlay> inlays, Type type) {
    const auto keepsBlocks = [&](const Inlay& inlay) {
        return inlay.where.isWholeBlocks(type) && type->fitsRow(rowLength(inlay.data.shape));
    };
    if (!std::ranges::all_of(inlays, keepsBlocks))
        return encoded(inlaid(base, std::move(inlays), types::f32), type);

    uint64_t covered = 0;
    for (Inlay& inlay : inlays) {
        inlay.data = encoded(inlay.data, type);
        covered += inlay.where.count;
    }
    TensorData result{base.shape, type, storedBytes(type, base.elements()), inlays.front().data.source};
    if (covered < base.elements())
        result.source = std::make_shared<InlaidSource>(encoded(base, type), std::move(inlays));
    else if (inlays.size() > 1) // the base is never read, so it needs no encoder
        result.source = std::make_shared<InlaidSource>(result, std::move(inlays));
    return result;
}

} // namespace ws
