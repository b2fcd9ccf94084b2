"""Tables, figures and the report, made from small result files alone."""
