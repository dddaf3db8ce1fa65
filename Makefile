# RUN picks tests or benchmarks by name. PARALLEL is how many scenarios run at once.
RUN ?= .
PARALLEL ?= 3

.PHONY: lab bench tools

tools:
	lab/install.sh

lab: tools
	go -C lab test -v -count=1 -p=1 -parallel=$(PARALLEL) -timeout=45m -run='$(RUN)' ./...

bench: tools
	go test -run='^$$' -bench='$(RUN)' ./...
	go -C lab test -p=1 -timeout=45m -run='^$$' -bench='$(RUN)' -benchtime=1x ./...
