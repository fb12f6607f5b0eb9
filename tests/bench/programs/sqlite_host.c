/* SQLite with symbols, from the static library.
 *
 * Usage: sqlite_host SQL */
#include "bench.h"

#include <sqlite3.h>

int main(int argc, char **argv)
{
    require(argc == 2, "usage: sqlite_host SQL");
    sqlite3 *database = NULL;
    if (sqlite3_open(":memory:", &database) != SQLITE_OK ||
        sqlite3_exec(database, argv[1], NULL, NULL, NULL) != SQLITE_OK)
        require(0, sqlite3_errmsg(database));
    return sqlite3_close(database);
}
