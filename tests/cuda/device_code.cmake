# Every kernel that the host code of PROGRAM launches must be in its device code. If nvcc and the host compiler
# disagreed about a plan type, the program would still link, and fail only at the launch.

execute_process(COMMAND "${NM}" "${PROGRAM}" OUTPUT_VARIABLE host_symbols COMMAND_ERROR_IS_FATAL ANY)
file(STRINGS "${PROGRAM}" device_entries REGEX "\\.entry ")

string(REGEX MATCHALL " _ZN6memlet[0-9a-fv_]+6detail4cuda6threadL?6kernelI[A-Za-z0-9_]*" launched "${host_symbols}")
if(NOT launched)
    message(FATAL_ERROR "The program launches no kernel.")
endif()
foreach(kernel IN LISTS launched)
    # On the host it has internal linkage.
    string(REPLACE "threadL6" "thread6" kernel "${kernel}")
    string(FIND "${device_entries}" "${kernel}" found)
    if(found EQUAL -1)
        message(FATAL_ERROR "There is no device code for${kernel}")
    endif()
endforeach()
