package pgas

import (
	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/diag"
	"github.com/goshmem/goshmem/internal/job"
)

// Info identifies the library.
type Info struct {
	Name, Version                string
	StandardMajor, StandardMinor int // the version of OpenSHMEM that it covers
}

// About returns the library's name and version.
func About() Info {
	return Info{config.Name, config.Version, config.StandardMajor, config.StandardMinor}
}

// printNetwork has the first PE on each interface of each host say how its traffic goes.
func printNetwork(j *job.Job) {
	if !j.Settings.Info {
		return
	}
	if network := j.RMA.Describe(); network != "" {
		diag.Say(network)
	}
}
