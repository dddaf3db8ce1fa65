package lab

import (
	"bytes"
	"context"
	"net"
	"net/netip"
	"slices"
	"syscall"
)

// The parts of a DHCP message (RFC 2131 and 2132) that serveDHCP uses.
const (
	dhcpYourAddressAt, dhcpOptionsAt = 16, 240

	dhcpReply = 2

	dhcpPad, dhcpMask, dhcpRouter, dhcpLeaseTime, dhcpType, dhcpServer, dhcpEnd = 0, 1, 3, 51, 53, 54, 255

	dhcpDiscover, dhcpOffer, dhcpRequest, dhcpAck = 1, 2, 3, 5
)

// serveDHCP gives one address in 192.0.2.0/24 to whoever asks on vmbr0.
func (c *cluster) serveDHCP(address string) {
	c.t.Helper()
	lease := netip.MustParseAddr(address)
	onBridge := net.ListenConfig{Control: func(_, _ string, socket syscall.RawConn) (err error) {
		if failed := socket.Control(func(fd uintptr) { err = syscall.BindToDevice(int(fd), "vmbr0") }); failed != nil {
			return failed
		}
		return err
	}}
	var conn net.PacketConn
	c.Check(c.Guests.Network.Do(func() (err error) {
		conn, err = onBridge.ListenPacket(context.Background(), "udp4", ":67")
		return err
	}))
	c.t.Cleanup(func() { conn.Close() })
	go func() {
		message := make([]byte, 1500)
		for size, _, err := conn.ReadFrom(message); err == nil; size, _, err = conn.ReadFrom(message) {
			if answer := answerDHCP(message[:size], lease); answer != nil {
				// A client that hears nothing asks again.
				_, _ = conn.WriteTo(answer, &net.UDPAddr{IP: net.IPv4bcast, Port: 68})
			}
		}
	}()
}

// answerDHCP gives nil for a message that needs no answer.
func answerDHCP(message []byte, lease netip.Addr) []byte {
	kind := map[byte]byte{dhcpDiscover: dhcpOffer, dhcpRequest: dhcpAck}[dhcpTypeOf(message)]
	if kind == 0 {
		return nil
	}
	header := bytes.Clone(message[:dhcpOptionsAt])
	header[0] = dhcpReply
	copy(header[dhcpYourAddressAt:], lease.AsSlice())
	option := func(code byte, value ...byte) []byte { return append([]byte{code, byte(len(value))}, value...) }
	return slices.Concat(header,
		option(dhcpType, kind), option(dhcpServer, 192, 0, 2, 1), option(dhcpRouter, 192, 0, 2, 1),
		option(dhcpMask, 255, 255, 255, 0), option(dhcpLeaseTime, 0, 1, 0, 0), []byte{dhcpEnd})
}

func dhcpTypeOf(message []byte) byte {
	for at := dhcpOptionsAt; at+2 < len(message) && message[at] != dhcpEnd; at++ {
		if message[at] == dhcpType {
			return message[at+2]
		}
		if message[at] != dhcpPad {
			at += 1 + int(message[at+1])
		}
	}
	return 0
}
