# cmake -D OUTPUT=pages.c -D "PAGES=a.md;b.md" -P embed.cmake
set(source "#include \"pages.h\"\nconst struct spec_page spec_pages[] = {\n")
foreach(page IN LISTS PAGES)
    get_filename_component(name ${page} NAME)
    file(READ ${page} digits HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
    string(APPEND source "{\"${name}\", (const unsigned char[]){${bytes}0}},\n")
endforeach()
file(WRITE ${OUTPUT} "${source}{0},\n};\n")
