#pragma once

class QNetworkProxyFactory;

namespace ws::net {

/// Follows `https_proxy`, `http_proxy`, `all_proxy` and `no_proxy` in either case, as huggingface_hub does. Where none
/// is set, the desktop's settings decide. The caller owns it.
QNetworkProxyFactory* makeProxyFactory();

} // namespace ws::net
