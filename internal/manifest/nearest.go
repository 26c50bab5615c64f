package manifest

import "strings"

// Nearest returns the valid word that word most likely stands for, or "" if none is near.
// Case does not count, and the first of equally near words wins.
func Nearest(word string, valid []string) string {
	word = strings.ToLower(word)
	nearest, least := "", 0
	for _, candidate := range valid {
		lower := strings.ToLower(candidate)
		shorter, longer := min(len(word), len(lower)), max(len(word), len(lower))
		if longer > 3*shorter {
			continue
		}
		edits := distance(word, lower)
		// A word with a part left out or added, such as "limits" for "evictionLimits", is many edits away.
		isPart := shorter >= 4 && (strings.Contains(lower, word) || strings.Contains(word, lower))
		if (edits <= longer/3 || isPart) && (nearest == "" || edits < least) {
			nearest, least = candidate, edits
		}
	}
	return nearest
}

// distance counts the insertions, deletions, changes and swaps of neighbours that turn a into b.
func distance(a, b string) int {
	edits := make([][]int, len(a)+1)
	for i := range edits {
		edits[i] = make([]int, len(b)+1)
		for j := range edits[i] {
			if i == 0 || j == 0 {
				edits[i][j] = i + j
				continue
			}
			change := edits[i-1][j-1]
			if a[i-1] != b[j-1] {
				change++
			}
			edits[i][j] = min(change, edits[i-1][j]+1, edits[i][j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				edits[i][j] = min(edits[i][j], edits[i-2][j-2]+1)
			}
		}
	}
	return edits[len(a)][len(b)]
}
