file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(faults STATIC ${sources})
target_link_libraries(faults PUBLIC sim)
