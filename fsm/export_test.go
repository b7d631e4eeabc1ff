package fsm

// ApplyDecoded is Apply without the log entry.
func (f *FSM) ApplyDecoded(command Command) Result { return command.apply(f.state) }
