file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
file(GLOB_RECURSE modules CONFIGURE_DEPENDS modules/*.lua)
set(random_scenario ${CMAKE_SOURCE_DIR}/scenarios/chaos/random.lua)
file(GLOB random_modules CONFIGURE_DEPENDS ${CMAKE_SOURCE_DIR}/scenarios/chaos/lib/*.lua)
set(embedded ${GENERATED}/lua/embedded.c)
file(MAKE_DIRECTORY ${GENERATED}/lua)
add_custom_command(OUTPUT ${embedded}
                   COMMAND ${LUA_PROGRAM} ${CMAKE_CURRENT_SOURCE_DIR}/embed.lua ${embedded}
                           ${random_scenario} ${CMAKE_CURRENT_SOURCE_DIR}/modules/ ${modules}
                           ${random_modules}
                   DEPENDS embed.lua ${random_scenario} ${modules} ${random_modules} VERBATIM)

add_library(scenario_lua STATIC ${sources} ${embedded})
target_link_libraries(scenario_lua PUBLIC faults sim PkgConfig::LUA m)
