// Package scripts holds the POSIX shell that runs on the nodes.
//
// A step is a file in steps/, and sources what it needs from lib/. Each run gets one
// line of values, then what it needs of the sourced files, then the step. Only
// ReportDisks and Uninstall are kept on a node.
package scripts

// Step names a file in steps/.
type Step string

// The steps. Each file's first comment says where and when it runs.
const (
	Contact       Step = "contact"
	Rekey         Step = "rekey"
	Encrypt       Step = "encrypt"
	ReloadKeys    Step = "reload-keys"
	Prepare       Step = "prepare"
	Bootstrap     Step = "bootstrap"
	MakeRoom      Step = "make-room"
	Join          Step = "join"
	Change        Step = "change"
	ServeServices Step = "serve-services"
	AwaitVIP      Step = "await-vip"
	AwaitNetwork  Step = "await-network"
	ExplainAddon  Step = "explain-addon"
	Watch         Step = "watch"
	Admit         Step = "admit"
	Install       Step = "install"
	Confirm       Step = "confirm"
	ListData      Step = "list-data"
	NoteVMs       Step = "note-vms"
	Leave         Step = "leave"
	Wipe          Step = "wipe"
	Forget        Step = "forget"
	Teardown      Step = "teardown"
	ApplyManifest Step = "apply-manifest"
	Hold          Step = "hold"
	Resume        Step = "resume"
	CheckDisks    Step = "check-disks"
	CheckATA      Step = "check-ata"
	ReportDisks   Step = "report-disks"
	Verify        Step = "verify"
	Release       Step = "release"
	Inspect       Step = "inspect"
	ListObjects   Step = "list-objects"
	TellData      Step = "tell-data"
	TellVolumes   Step = "tell-volumes"
	TakeTurn      Step = "take-turn"
	RenewTurn     Step = "renew-turn"
	EndTurn       Step = "end-turn"
	Cordon        Step = "cordon"
	RecordJob     Step = "record-job"
	Outdate       Step = "outdate"
	Renew         Step = "renew"
	Reapply       Step = "reapply"
	Patch         Step = "patch"
	Snapshot      Step = "snapshot"
	ListSaved     Step = "list-saved"

	SendFromBucket Step = "send-from-bucket"
	SetAside       Step = "set-aside"
	CheckMachine   Step = "check-machine"
	Uninstall      Step = "uninstall"
)
