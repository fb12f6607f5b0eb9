/* Lua with symbols, from the static library.
 *
 * Usage: lua_host SCRIPT ARGUMENT */
#include "bench.h"

#include <lua5.4/lauxlib.h>
#include <lua5.4/lualib.h>

int main(int argc, char **argv)
{
    require(argc == 3, "usage: lua_host SCRIPT ARGUMENT");
    lua_State *lua = luaL_newstate();
    luaL_openlibs(lua);
    lua_newtable(lua);
    lua_pushstring(lua, argv[2]);
    lua_rawseti(lua, -2, 1);
    lua_setglobal(lua, "arg");
    if (luaL_dofile(lua, argv[1]))
        require(0, lua_tostring(lua, -1));
    lua_close(lua);
    return 0;
}
