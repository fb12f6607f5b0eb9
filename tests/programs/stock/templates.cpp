// Input for the C++ compiler: enough templates to keep its front end and optimisers busy.
#include <algorithm>
#include <map>
#include <sstream>
#include <string>
#include <vector>

template <typename Key> std::vector<Key> most_common(const std::string &text)
{
    std::istringstream in(text);
    std::map<Key, int> counts;
    for (Key key{}; in >> key;)
        counts[key]++;

    std::vector<Key> keys;
    keys.reserve(counts.size());
    for (const auto &entry : counts)
        keys.push_back(entry.first);
    std::sort(keys.begin(), keys.end(),
              [&](const Key &left, const Key &right) { return counts[left] > counts[right]; });
    return keys;
}

template std::vector<std::string> most_common(const std::string &);
template std::vector<double> most_common(const std::string &);
