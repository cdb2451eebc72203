"""Options: what they are, their tables on a finite model, their exact models, and how they are carried out."""
