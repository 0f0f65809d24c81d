# TensorFlow loads its own RE2, of another ABI, for the whole process, where it would answer Ingot's calls too. So Ingot
# links a copy of the system's library whose namespace is renamed, and compiles against it with -Dre2=ingot_re2.
find_library(re2_shared libre2.so REQUIRED)
ingot_find_in_package(patchelf_folder patchelf bin/patchelf)

execute_process(COMMAND ${CMAKE_NM} --dynamic --defined-only ${re2_shared} OUTPUT_VARIABLE listing
                COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "_Z[A-Za-z0-9_]*3re2[A-Za-z0-9_]*" symbols "${listing}")
set(renames "")
foreach(symbol IN LISTS symbols)
  string(REPLACE 3re2 9ingot_re2 renamed ${symbol})
  string(APPEND renames "${symbol} ${renamed}\n")
endforeach()

set(folder ${PROJECT_BINARY_DIR}/re2)
file(WRITE ${folder}/renames.txt "${renames}")
execute_process(COMMAND ${patchelf_folder}/patchelf --rename-dynamic-symbols ${folder}/renames.txt
                        --output ${folder}/patched.so ${re2_shared} COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND ${patchelf_folder}/patchelf --set-soname libingot_re2.so ${folder}/patched.so
                COMMAND_ERROR_IS_FATAL ANY)
file(COPY_FILE ${folder}/patched.so ${folder}/libingot_re2.so ONLY_IF_DIFFERENT)

add_library(re2 SHARED IMPORTED GLOBAL)
set_target_properties(re2 PROPERTIES IMPORTED_LOCATION ${folder}/libingot_re2.so IMPORTED_SONAME libingot_re2.so)
set_source_files_properties(src/ops/host/regex.cpp PROPERTIES COMPILE_DEFINITIONS re2=ingot_re2)
