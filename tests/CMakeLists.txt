pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/tests)

file(GLOB SUPPORT_SOURCES CONFIGURE_DEPENDS support/*.c model/*.c)
add_library(support STATIC ${SUPPORT_SOURCES})
target_link_libraries(support PUBLIC core PkgConfig::CMOCKA)
target_compile_definitions(support PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}" BUILD_DIR="${CMAKE_BINARY_DIR}")

# One program a file. The folder is the ctest label: those in threaded/ also run under TSan.
foreach(label unit threaded)
    add_custom_target(${label}_tests)
    file(GLOB sources CONFIGURE_DEPENDS ${label}/*_test.c)
    foreach(source ${sources})
        get_filename_component(name ${source} NAME_WE)
        add_executable(${name} ${source})
        target_link_libraries(${name} support)
        add_dependencies(${label}_tests ${name})
        add_test(NAME ${name} COMMAND ${name})
        set_tests_properties(${name} PROPERTIES LABELS ${label} TIMEOUT 120)
    endforeach()
endforeach()

add_subdirectory(node)
add_subdirectory(sandbox)
