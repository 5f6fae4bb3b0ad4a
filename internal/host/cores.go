package host

func firstCores(n int) []int {
	cores := make([]int, n)
	for i := range cores {
		cores[i] = i
	}
	return cores
}

// CoreShare returns the part of cores that falls to one of pes PEs: a run of its own
// if there are enough, or else one core in turn.
func CoreShare(cores []int, rank, pes int) []int {
	if pes > len(cores) {
		return cores[rank%len(cores):][:1]
	}
	return cores[rank*len(cores)/pes : (rank+1)*len(cores)/pes]
}
