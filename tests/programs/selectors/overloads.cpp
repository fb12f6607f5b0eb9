// Overloads, and the same method name in another class.
#include "../counted.h"

namespace store
{
struct Table {
    void get(int);
    void get(const char *, long) const;
    void put(int);
};

struct Index {
    void get(int);
};

COUNTED void Table::get(int)
{
    COUNT();
}

COUNTED void Table::get(const char *, long) const
{
    COUNT();
}

COUNTED void Table::put(int)
{
    COUNT();
}

COUNTED void Index::get(int)
{
    COUNT();
}
} // namespace store

int main()
{
    store::Table table;
    store::Index index;
    REPEAT(11, table.get(1));
    REPEAT(12, table.get("key", 3));
    REPEAT(13, table.put(1));
    REPEAT(14, index.get(1));
}
