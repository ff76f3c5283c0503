"""From a public function to its operator."""
