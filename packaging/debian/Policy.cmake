# CPack runs this on the staged files, for what Debian asks beyond a plain installation.
set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)
set(doc ${share}/doc/weightsmith)

file(GLOB man_pages ${share}/man/man1/*.1)
if(NOT man_pages)
    message(FATAL_ERROR "The package needs man pages, which this build did not make.")
endif()

file(COPY ${CMAKE_CURRENT_LIST_DIR}/copyright DESTINATION ${doc} NO_SOURCE_PERMISSIONS)
file(MAKE_DIRECTORY ${doc}/notices)
foreach(library IN ITEMS libcli11-dev rapidjson-dev libprotozero-dev libhwy-dev qcoro-qt6-dev)
    file(COPY_FILE /usr/share/doc/${library}/copyright ${doc}/notices/${library})
endforeach()

string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(WRITE ${doc}/changelog "weightsmith (${CPACK_PACKAGE_VERSION}) bookworm; urgency=medium

  * Weightsmith ${CPACK_PACKAGE_VERSION}.

 -- ${CPACK_PACKAGE_CONTACT}  ${date}
")
execute_process(COMMAND gzip -9n ${man_pages} ${doc}/changelog COMMAND_ERROR_IS_FATAL ANY)

# Debian's zsh looks for site-functions only under /usr/local.
file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
