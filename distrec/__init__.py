"""Find every instance of your objects in a large image collection, from one picture each."""
