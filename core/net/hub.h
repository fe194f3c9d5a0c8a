#pragma once

#include <QUrl>

#include <optional>

/// The Hugging Face Hub's addresses and settings, as huggingface_hub has them.
namespace ws::net {

struct HubAddress {
    QString kind = "models"; ///< or "datasets" or "spaces"
    QString repository;      ///< "org/name"
    QString revision;        ///< empty for the main branch
    QString entry;           ///< a file or folder in it, or nothing

    /// "hf://org/name[@revision][/entry]", or a link to a page or a file of the Hub. Nothing for any other address.
    static std::optional<HubAddress> parse(const QString& text);

    /// "hf://org/name[@revision]"
    QString root() const;

    /// Gives the commit of the revision.
    QUrl revisionUrl() const;

    /// The first page of all that a commit holds.
    QUrl treeUrl(const QString& commit) const;

    /// Ends in a slash, after which a file's name goes.
    QUrl filesUrl(const QString& commit) const;
};

/// HF_ENDPOINT, or huggingface.co.
QUrl hubEndpoint();

/// HF_TOKEN, or else what `hf auth login` saved. Empty if there is none.
QByteArray hubToken();

/// Where huggingface_hub keeps what it has downloaded.
QString hubCacheFolder();

/// HF_HUB_OFFLINE
bool isHubOffline();

} // namespace ws::net
