package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

var errInterrupted = errors.New("interrupted; run the same command again to go on")

// untilInterrupted gives a context that ends with Ctrl-C, the terminal or the
// reader of the results. The process lives on, so that Terraform can save its state.
func untilInterrupted(command *cobra.Command) (context.Context, context.CancelFunc) {
	// A node that drops a connection raises SIGPIPE too, so the signal itself says nothing.
	// To ignore it would pass that on to Terraform.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	ctx, interrupt := context.WithCancel(ctx)
	command.SetOut(watchedOutput{command.OutOrStdout(), interrupt})
	return ctx, func() {
		interrupt()
		stop()
	}
}

type watchedOutput struct {
	io.Writer
	readerLeft func()
}

func (w watchedOutput) Write(text []byte) (int, error) {
	written, err := w.Writer.Write(text)
	if errors.Is(err, syscall.EPIPE) {
		w.readerLeft()
	}
	return written, err
}
