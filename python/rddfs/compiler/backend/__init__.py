"""From a finished flow graph to a native form: tidying it, finding its flags, and writing it."""
