"""Large applications: elevator dispatching and job-shop scheduling."""
