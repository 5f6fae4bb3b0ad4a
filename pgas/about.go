package pgas

import "github.com/goshmem/goshmem/internal/config"

// Info identifies the library.
type Info struct {
	Name, Version                string
	StandardMajor, StandardMinor int // the version of OpenSHMEM that it covers
}

// About returns the library's name and version.
func About() Info {
	return Info{config.Name, config.Version, config.StandardMajor, config.StandardMinor}
}
