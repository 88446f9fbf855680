// SPDX-License-Identifier: GPL-2.0
/* Threads that sort and allocate until they are killed. */
#include <algorithm>
#include <map>
#include <string>
#include <thread>
#include <vector>

static void work()
{
	for (unsigned int round = 0;; round++) {
		std::map<std::string, int> counts;
		std::vector<std::string> words;

		for (unsigned int i = 0; i < 1000; i++)
			words.push_back(std::to_string(i * 2654435761U + round) +
					" is a long word");
		std::sort(words.begin(), words.end());
		for (const auto &word : words)
			counts[word]++;
	}
}

int main()
{
	std::thread first(work), second(work);

	first.join();
}
