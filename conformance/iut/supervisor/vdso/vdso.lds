/* One segment, in which each byte's address is its offset in the file. So the file can be copied
 * into memory as it is. */
PHDRS {
    text PT_LOAD FILEHDR PHDRS FLAGS(5);
    dynamic PT_DYNAMIC FLAGS(4);
    stack PT_GNU_STACK FLAGS(6);
}

SECTIONS {
    . = SIZEOF_HEADERS;
    .hash : { *(.hash) } :text
    .gnu.hash : { *(.gnu.hash) }
    .dynsym : { *(.dynsym) }
    .dynstr : { *(.dynstr) }
    .gnu.version : { *(.gnu.version) }
    .gnu.version_d : { *(.gnu.version_d) }
    .dynamic : { *(.dynamic) } :text :dynamic
    .text : { *(.text*) *(.rodata*) } :text
    . = 0x2000;
    page = .;
    /DISCARD/ : { *(.note*) *(.eh_frame*) *(.comment) }
}

/* The names and versions of x86-64, and those of aarch64. */
VERSION {
    LINUX_2.6 { global: __vdso_*; local: *; };
    LINUX_2.6.39 { global: __kernel_*; };
}
