package diag

import (
	"path"
	"slices"
	"strings"

	"github.com/goshmem/goshmem/internal/mem"
)

// SetSite stores a call site, without as many of its outer directories as do not fit. The room
// for the line is fixed, or else a file's lines 9 and 10 might seem to be in different directories.
func SetSite(field []byte, site string) {
	dir, file, line := splitSite(site)
	for dir != "" && len(dir)+len(file)+len(":999999") > len(field) {
		_, dir, _ = strings.Cut(dir, "/")
	}
	mem.SetText(field, dir+file+line)
}

// Shortener holds the directories of a report's call sites, by the name of the file.
type Shortener map[string][]string

// splitSite takes "/src/ring/main.go:40" apart into "/src/ring/", "main.go" and ":40".
func splitSite(site string) (dir, file, line string) {
	dir, file = path.Split(site)
	if colon := strings.LastIndex(file, ":"); colon >= 0 {
		file, line = file[:colon], file[colon:]
	}
	return dir, file, line
}

// Add notes a site that the report shows.
func (s Shortener) Add(site string) {
	if dir, file, _ := splitSite(site); !slices.Contains(s[file], dir) {
		s[file] = append(s[file], dir)
	}
}

// Shorten keeps as few of a site's directories as tell its file from the others.
func (s Shortener) Shorten(site string) string {
	dir, file, line := splitSite(site)
	for i := len(dir) - 1; i >= 0; i-- {
		endsAlike := func(other string) bool { return other != dir && strings.HasSuffix("/"+other, dir[i:]) }
		if dir[i] == '/' && !slices.ContainsFunc(s[file], endsAlike) {
			return dir[i+1:] + file + line
		}
	}
	return site
}
