package host

func firstCores(n int) []int {
	cores := make([]int, n)
	for i := range cores {
		cores[i] = i
	}
	return cores
}

// CoreShare returns the cores to bind one of pes PEs to: a range of its own if
// there are enough, or else one core, assigned round-robin.
func CoreShare(cores []int, rank, pes int) []int {
	if pes > len(cores) {
		return cores[rank%len(cores):][:1]
	}
	return cores[rank*len(cores)/pes : (rank+1)*len(cores)/pes]
}
