module inputs

go 1.26
