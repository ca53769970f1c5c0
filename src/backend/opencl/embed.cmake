# Joins the files in PARTS, and writes them to OUTPUT as a C string.
set(bytes "")
foreach(part ${PARTS})
  file(READ ${part} hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," hex "${hex}")
  string(APPEND bytes "${hex}\n")
endforeach()
file(WRITE ${OUTPUT} "const char bmx_opencl_source[] = {\n${bytes}0};\n")
