include(GNUInstallDirs)
set(share ${CMAKE_INSTALL_DATADIR})

install(FILES ../README.md DESTINATION ${share}/doc/weightsmith)
install(DIRECTORY ../docs DESTINATION ${share}/doc/weightsmith)

if(WEIGHTSMITH_GUI)
    install(FILES weightsmith.desktop DESTINATION ${share}/applications)
    install(FILES ../resources/icons/weightsmith.svg DESTINATION ${share}/icons/hicolor/scalable/apps)
    install(FILES mime.xml DESTINATION ${share}/mime/packages RENAME weightsmith.xml)
    install(FILES metainfo.xml DESTINATION ${share}/metainfo RENAME org.example.weightsmith.metainfo.xml)
endif()

include(Manuals.cmake)
include(debian/Package.cmake)
