# cmake -D OUTPUT=x.c -D SYMBOL=x -D "FILES=a.md;b.md" -P EmbedFiles.cmake
set(source "#include \"common/embedded.h\"\nconst struct embedded_file ${SYMBOL}[] = {\n")
foreach(path IN LISTS FILES)
    get_filename_component(name ${path} NAME)
    file(READ ${path} digits HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
    string(APPEND source "{\"${name}\", (const unsigned char[]){${bytes}0}},\n")
endforeach()
file(WRITE ${OUTPUT} "${source}{0},\n};\n")
