pkg_check_modules(DEBUGGER_LIBS REQUIRED IMPORTED_TARGET GLOBAL libedit libdw)

# Of the real env, only the form of a log line is needed.
file(GLOB sources CONFIGURE_DEPENDS *.c)
target_sources(mirrorsim PRIVATE ${sources} ${CMAKE_SOURCE_DIR}/broker/host/log_line.c)
target_link_libraries(mirrorsim PRIVATE PkgConfig::DEBUGGER_LIBS)
