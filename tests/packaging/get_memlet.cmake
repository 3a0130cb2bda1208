# Brings memlet into a consumer in the WAY that is named. SOURCE is its folder or its git URL.

if(WAY STREQUAL "find_package")
    find_package(memlet 0.1 REQUIRED COMPONENTS ${COMPONENTS})
    # As a project's dependencies might do again.
    find_package(memlet REQUIRED)
elseif(WAY STREQUAL "FetchContent")
    include(FetchContent)
    FetchContent_Declare(memlet GIT_REPOSITORY "${SOURCE}" GIT_TAG main)
    FetchContent_MakeAvailable(memlet)
else()
    add_subdirectory("${SOURCE}" memlet)
endif()
