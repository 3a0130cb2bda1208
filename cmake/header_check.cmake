# Two targets outside the default build:
#   header_check  compiles each header alone, with warnings as errors;
#   all_headers   is one file that includes every host header, so that clang-tidy reads each once.

file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}/include"
     "${PROJECT_SOURCE_DIR}/include/*.hpp" "${PROJECT_SOURCE_DIR}/include/*.cuh")

set(sources "")
set(host_includes "")
foreach(header IN LISTS headers)
    if(NOT header MATCHES "^memlet/cuda[/.]")
        set(source "${PROJECT_BINARY_DIR}/header_check/${header}.cpp")
        string(APPEND host_includes "#include <${header}>\n")
    elseif(MEMLET_HAS_CUDA)
        set(source "${PROJECT_BINARY_DIR}/header_check/${header}.cu")
    else()
        continue()
    endif()
    file(CONFIGURE OUTPUT "${source}" CONTENT "#include <${header}>\n")
    list(APPEND sources "${source}")
    if(header MATCHES "^memlet/(support|symbolic|cuda)")
        set_source_files_properties("${source}" PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
    endif()
endforeach()

# Clang's -Wconversion, unlike GCC's, would also refuse an int as a subscript.
set(warnings -Wall -Wextra -Wconversion -Wno-sign-conversion -Werror)

add_library(header_check OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(header_check PRIVATE memlet_development)
memlet_cxx_options(header_check PRIVATE ${warnings})
# Nearly every header of the other folders includes it anyway.
target_precompile_headers(header_check PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:<Eigen/Core$<ANGLE-R>>")
list(JOIN warnings "," host_warnings)
target_compile_options(header_check PRIVATE
    "$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings;-Xcompiler=${host_warnings}>")

file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/all_headers.cpp" CONTENT "${host_includes}")
add_library(all_headers OBJECT EXCLUDE_FROM_ALL "${PROJECT_BINARY_DIR}/all_headers.cpp")
target_link_libraries(all_headers PRIVATE memlet_development)
memlet_cxx_options(all_headers PRIVATE ${warnings})
