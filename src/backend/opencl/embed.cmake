# Joins the files in PARTS, and writes them to NAME.c as the C string bmx_NAME.
set(bytes "")
foreach(part ${PARTS})
  file(READ ${part} hex HEX)
  string(REGEX REPLACE "(..)" "0x\\1," hex "${hex}")
  string(APPEND bytes "${hex}\n")
endforeach()
file(WRITE ${NAME}.c "const char bmx_${NAME}[] = {\n${bytes}0};\n")
