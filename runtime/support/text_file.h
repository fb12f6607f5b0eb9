/* Reads the text files that people save, and the kernel's one-line files. */
#ifndef RUNTIME_SUPPORT_TEXT_FILE_H
#define RUNTIME_SUPPORT_TEXT_FILE_H

/* Gives UTF-8 with no byte-order mark, which the caller frees. Returns NULL, or why it cannot. */
const char *text_file_read(const char *path, char **text);

/* The caller frees it. NULL if the file cannot be read. */
char *text_file_first_line(const char *path);

/* Cuts the white space off both ends, in place. */
char *text_trim(char *text);

#endif
