-- Builds a text, counts its words and sorts them: strings, tables, closures and garbage.
-- Usage: lua5.4 words.lua [WORDS]
local total = tonumber(arg[1] or 200000)
local syllables = { "ka", "lo", "mi", "ne", "pu", "ra", "si", "to", "vu", "ze", "bo", "di" }

-- math.random is seeded differently in every run; this sequence is not.
local state = 1
local function random(limit)
    state = (state * 1103515245 + 12345) % 2147483648
    return state // 65536 % limit + 1
end

local function make_word()
    local word = ""
    for _ = 1, random(4) do
        word = word .. syllables[random(#syllables)]
    end
    return word
end

local text = {}
for i = 1, total do
    text[i] = make_word()
end

local counts, words = {}, {}
for word in table.concat(text, " "):gmatch("%a+") do
    if not counts[word] then
        words[#words + 1] = word
    end
    counts[word] = (counts[word] or 0) + 1
end

table.sort(words, function(a, b)
    if counts[a] ~= counts[b] then
        return counts[a] > counts[b]
    end
    return a < b
end)

print(("%d words, %d different"):format(total, #words))
for i = 1, math.min(3, #words) do
    print(("%6d %s"):format(counts[words[i]], words[i]))
end
