cmake_minimum_required(VERSION 3.21)
project(squares CXX)
find_package(hip REQUIRED)

file(CONFIGURE OUTPUT host_only.cpp CONTENT "extern \"C\" int host_only() { return 1000; }")
set_source_files_properties(../squares.hip PROPERTIES LANGUAGE CXX)
add_executable(squares ../squares.hip ${PROJECT_BINARY_DIR}/host_only.cpp)
target_link_libraries(squares hip::device)

enable_testing()
add_test(squares squares)
set_tests_properties(squares PROPERTIES PASS_REGULAR_EXPRESSION "1000 1001 1004 1009")
