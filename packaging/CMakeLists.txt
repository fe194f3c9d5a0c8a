set(CMAKE_INSTALL_DOCDIR share/doc/weightsmith CACHE PATH "The folder of the manual")
include(GNUInstallDirs)
set(share ${CMAKE_INSTALL_DATADIR})

install(FILES ../README.md TYPE DOC)
install(DIRECTORY ../docs TYPE DOC)

if(WEIGHTSMITH_GUI)
    install(FILES weightsmith.desktop DESTINATION ${share}/applications)
    install(FILES ../resources/icons/weightsmith.svg DESTINATION ${share}/icons/hicolor/scalable/apps)
    install(FILES mime.xml DESTINATION ${share}/mime/packages RENAME weightsmith.xml)
    install(FILES metainfo.xml DESTINATION ${share}/metainfo RENAME org.example.weightsmith.metainfo.xml)
endif()

include(Manuals.cmake)
include(debian/Package.cmake)
