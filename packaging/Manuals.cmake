# The target `manuals` makes man pages and completions from the programs' help, so that they cannot drift from it.
add_custom_target(manuals ALL)

find_package(Python3 3.9 QUIET COMPONENTS Interpreter)
# CLI11 2.5 lays its help out in another way.
if(NOT Python3_FOUND OR CLI11_VERSION VERSION_GREATER_EQUAL 2.5 OR CMAKE_CROSSCOMPILING OR WEIGHTSMITH_SANITIZE)
    message(STATUS "No man pages or completions: they need Python 3.9, CLI11 before 2.5 and a plain native build")
    return()
endif()

file(GLOB generator CONFIGURE_DEPENDS manuals/*.py manuals/*.man)

function(weightsmith_manuals program parser)
    set(stem ${CMAKE_CURRENT_BINARY_DIR}/${program})
    add_custom_command(
        OUTPUT ${stem}.1 ${stem}.bash ${stem}.zsh ${stem}.fish
        COMMAND Python3::Interpreter -B -m manuals ${parser} $<TARGET_FILE:${program}> ${PROJECT_VERSION}
            ${CMAKE_CURRENT_BINARY_DIR}
        DEPENDS ${program} ${generator}
        WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
        VERBATIM)
    target_sources(manuals PRIVATE ${stem}.1)

    install(FILES ${stem}.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
    install(FILES ${stem}.bash DESTINATION ${share}/bash-completion/completions RENAME ${program})
    install(FILES ${stem}.zsh DESTINATION ${share}/zsh/site-functions RENAME _${program})
    install(FILES ${stem}.fish DESTINATION ${share}/fish/vendor_completions.d)
endfunction()

weightsmith_manuals(weightsmith-cli cli11)
if(WEIGHTSMITH_GUI)
    weightsmith_manuals(weightsmith qt)
endif()
