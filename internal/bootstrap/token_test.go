package bootstrap

import (
	"testing"
	"time"

	"github.com/goshmem/goshmem/internal/config"
	"github.com/goshmem/goshmem/internal/shm"
)

func TestTheNetworkWaitsALittleLongerThanTheHub(t *testing.T) {
	area, err := shm.Create(1, config.Defaults(), false)
	must(t, err)
	defer area.Close()
	area.Uplink.Open([shm.SecretSize]byte{}, "", 0)
	for hubs, want := range map[time.Duration]time.Duration{2 * time.Second: 3 * time.Second, time.Minute: 75 * time.Second} {
		l := Link{Area: area, Settings: config.Settings{HostTimeout: hubs}}
		l.useUplink()
		if l.Network.Timeout != want {
			t.Errorf("a host timeout of %v gives the network %v, want %v", hubs, l.Network.Timeout, want)
		}
	}
}
