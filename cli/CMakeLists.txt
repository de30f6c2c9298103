# One program a folder, named after it.
function(add_program name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.c)
  if(sources)
    add_executable(${name} ${sources})
    target_link_libraries(${name} PRIVATE ${ARGN})
    install(TARGETS ${name})
  endif()
endfunction()

add_program(mirrorsim reports scenario_lua)
# A run is mostly small allocations. The sanitizers bring their own allocator.
find_library(MIMALLOC mimalloc)
if(MIMALLOC AND NOT MIRRORSIM_SANITIZE)
  # Under link-time optimisation the linker sees no call of malloc, and would drop the library.
  target_link_libraries(mirrorsim PRIVATE -Wl,--push-state,--no-as-needed ${MIMALLOC}
                        -Wl,--pop-state)
endif()
add_subdirectory(mirrorsim/debugger)
add_program(mirror-broker broker_host)
add_program(kafka-cluster-mirrors broker_host PkgConfig::JANSSON)

# The name under which Kafka ships the tool.
if(TARGET kafka-cluster-mirrors)
  set(alias ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/kafka-cluster-mirrors.sh)
  add_custom_command(TARGET kafka-cluster-mirrors POST_BUILD BYPRODUCTS ${alias}
                     COMMAND ${CMAKE_COMMAND} -E create_symlink kafka-cluster-mirrors ${alias})
  install(PROGRAMS ${alias} TYPE BIN)
endif()
