set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME weightsmith)
# The field is required, and the project has no address.
set(CPACK_PACKAGE_CONTACT "The Weightsmith developers <weightsmith@example.org>")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "inspect, edit, quantize and audit GGUF and safetensors models")
set(CPACK_PACKAGE_DESCRIPTION_FILE ${CMAKE_CURRENT_LIST_DIR}/description)
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/Policy.cmake)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The xcb, TLS and SVG plugins are in the packages of the Qt libraries that we link, which bring OpenSSL and a font.
set(CPACK_DEBIAN_PACKAGE_DEPENDS ca-certificates)
if(WEIGHTSMITH_GUI)
    string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", hicolor-icon-theme")
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "qt6-gtk-platformtheme, qt6-wayland, xdg-utils")
endif()

include(CPack)
