"""From a public function to whoever serves the call."""
