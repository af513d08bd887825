/* Not the driver, though its names look like the driver's. */
int cuInit(unsigned flags);
int cudnnCreate(void);

int cuInit(unsigned flags)
{
	return 1234;
}

int cudnnCreate(void)
{
	return 5678;
}
