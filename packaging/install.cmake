# What `cmake --install` puts in place, and the Debian package that `cpack` makes of it.
include(GNUInstallDirs)

set(MANUAL ${CMAKE_BINARY_DIR}/manual)
add_custom_command(OUTPUT ${MANUAL}/tidegate.1.gz ${MANUAL}/tidegate.bash ${MANUAL}/tidegate.zsh ${MANUAL}/tidegate.fish
    COMMAND ${PROJECT_SOURCE_DIR}/packaging/manual $<TARGET_FILE:tidegate> ${MANUAL}
    DEPENDS tidegate ${PROJECT_SOURCE_DIR}/packaging/manual
    COMMENT "Writing the man page and completions" VERBATIM)
add_custom_target(manual ALL DEPENDS ${MANUAL}/tidegate.1.gz)

install(TARGETS tidegate)
install(PROGRAMS ${CMAKE_BINARY_DIR}/kubectl-tidegate TYPE BIN)
install(FILES ${MANUAL}/tidegate.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
foreach(name tidegate kubectl-tidegate)
    install(FILES ${MANUAL}/tidegate.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME ${name})
    install(FILES ${MANUAL}/tidegate.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d RENAME ${name}.fish)
endforeach()
install(FILES ${MANUAL}/tidegate.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 RENAME kubectl-tidegate.1.gz)

# Debian's zsh reads site-functions only under /usr/local.
install(CODE "
    set(folder site-functions)
    if(CMAKE_INSTALL_PREFIX MATCHES \"(^|_CPack_Packages/.*)/usr$\")
        set(folder vendor-completions)
    endif()
    file(INSTALL \"${MANUAL}/tidegate.zsh\" DESTINATION \"\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_DATADIR}/zsh/\${folder}\" RENAME _tidegate)")

install(DIRECTORY manifests examples DESTINATION ${CMAKE_INSTALL_DATADIR}/tidegate
    PATTERN render EXCLUDE PATTERN "demo*" EXCLUDE PATTERN narration.sh EXCLUDE)
install(DIRECTORY docs TYPE DOC)
install(FILES README.md TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The tidegate maintainers" CACHE STRING "The package's Maintainer field")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "keep TiDB clusters on Kubernetes out of trouble")
set(CPACK_PACKAGE_DESCRIPTION "An admission webhook and a reconciler that serve TiDB Operator v1's API,
and a kubectl plugin that checks manifests, plans edits and verifies backups.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates, tzdata")
include(CPack)
