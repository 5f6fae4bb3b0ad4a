package fileio

import "testing"

func TestIdentity(t *testing.T) {
	const here, there = 1, 2
	before, after := Identity{host: here, device: 1, inode: 2, modified: 10}, Identity{host: here, device: 1, inode: 2, modified: 20}
	for id, want := range map[Identity]bool{
		{host: here, device: 1, inode: 2}:                true,
		{host: here, device: 9, inode: 2, modified: 10}:  false,
		{host: there, device: 9, inode: 2, modified: 15}: true,
		{host: there, device: 1, inode: 2, modified: 21}: false,
		{host: there, device: 1, inode: 2, modified: 9}:  false,
		{host: there, device: 1, inode: 3, modified: 15}: false,
	} {
		if id.Matches(before, after) != want {
			t.Errorf("%+v: want %t", id, want)
		}
	}
}
