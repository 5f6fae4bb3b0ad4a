//go:build !linux

package main

func occupy() {}
